//! Tells whether an MP4, QuickTime or AVI file is shorter than it says.
//!
//! ffmpeg ends such a file without a word when the cut falls between two frames.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub fn is_cut_off(file: &File) -> io::Result<bool> {
    let length = file.metadata()?.len();
    let mut at = 0;
    // Follows the outermost boxes, and stops at the first that is not known: cameras append
    // trailers of their own, and other formats have no boxes at all.
    while at + 8 <= length {
        let mut header = [[0; 4]; 4];
        file.read_at(header.as_flattened_mut(), at)?;
        let word = |index: usize| u64::from(u32::from_be_bytes(header[index]));
        let size = match (&header[0], &header[1]) {
            (b"RIFF", _) if matches!(&header[2], b"AVI " | b"AVIX") => {
                u64::from(u32::from_le_bytes(header[1])) + 8
            }
            (_, b"ftyp" | b"moov" | b"moof" | b"mdat" | b"free" | b"wide" | b"uuid" | b"sidx") => {
                if word(0) == 1 {
                    word(2) << 32 | word(3)
                } else {
                    word(0)
                }
            }
            _ => break,
        };
        // Recorders that cannot seek back leave one of these for "until the end".
        if size < 8 || size == u64::from(u32::MAX) + 8 {
            break;
        }
        if size > length - at {
            return Ok(true);
        }
        at += size;
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_boxes_are_followed_to_an_end() {
        let mp4 = b"\0\0\0\x0cftypisom\0\0\0\x01mdat\0\0\0\0\0\0\0\x14data\0\0\0\x08moov";
        let file = tempfile::tempfile().unwrap();
        let is_whole = |bytes: &[u8]| {
            file.set_len(bytes.len() as u64).and(file.write_all_at(bytes, 0)).unwrap();
            !is_cut_off(&file).unwrap()
        };
        crate::fuzz::run(1000, |fuzz| {
            let clean = fuzz.pick(&[&mp4[..], b"RIFF\x08\0\0\0AVI dataRIFF\x08\0\0\0AVIXdata"]);
            assert!(is_whole(clean));
            is_whole(&fuzz.bytes(clean))
        });
    }
}
