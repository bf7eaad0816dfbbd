//! Skin, hair and clothes.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Random;

/// Colours are sRGB.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub skin: [u8; 3],
    pub hair: [u8; 3],
    pub top: [u8; 3],
    pub trousers: [u8; 3],
    pub shoes: [u8; 3],
    pub long_sleeves: bool,
    pub long_hair: bool,
    pub garment: Garment,
    /// Whether bare knees show their kneecaps.
    pub kneecaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Garment {
    Trousers,
    Shorts,
    /// Over bare legs, to the middle of the shin.
    Gown,
    /// Over trousers, to just below the knee.
    LongCoat,
}

const SKINS: [[u8; 3]; 5] =
    [[232, 186, 158], [216, 164, 130], [190, 138, 102], [150, 102, 72], [112, 76, 56]];
const HAIRS: [[u8; 3]; 4] = [[34, 28, 26], [72, 48, 32], [122, 88, 52], [150, 148, 146]];
const TOPS: [[u8; 3]; 6] =
    [[176, 52, 50], [52, 98, 168], [58, 128, 96], [214, 168, 60], [120, 76, 140], [70, 76, 88]];
const TROUSERS: [[u8; 3]; 4] = [[62, 84, 126], [84, 86, 94], [126, 108, 80], [74, 100, 136]];
const SHOES: [[u8; 3]; 3] = [[40, 38, 40], [84, 54, 36], [36, 44, 72]];

impl Look {
    pub(super) fn random(random: &mut Random) -> Self {
        let mut pick = |colours: &[[u8; 3]]| *colours.choose(random).expect("no palette is empty");
        Self {
            skin: pick(&SKINS),
            hair: pick(&HAIRS),
            top: pick(&TOPS),
            trousers: pick(&TROUSERS),
            shoes: pick(&SHOES),
            long_sleeves: random.random_bool(0.4),
            long_hair: random.random_bool(0.3),
            garment: if random.random_bool(0.25) { Garment::Shorts } else { Garment::Trousers },
            kneecaps: false,
        }
    }
}
