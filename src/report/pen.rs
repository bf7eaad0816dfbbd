//! Lines, blocks and letters on a frame.

use nalgebra::{Point2, Vector2};

use crate::frame::{Frame, yuv_from_rgb};

/// Thicknesses are in units of a hundredth of the picture's shorter side.
pub struct Pen<'a> {
    frame: &'a mut Frame,
}

impl<'a> Pen<'a> {
    pub fn new(frame: &'a mut Frame) -> Self {
        Self { frame }
    }

    pub fn size(&self) -> Vector2<f32> {
        Vector2::new(self.frame.width() as f32, self.frame.height() as f32)
    }

    pub fn unit(&self) -> f32 {
        self.size().min() / 100.0
    }

    pub fn block(&mut self, corners: [Point2<f32>; 2], colour: [u8; 3], opacity: f32) {
        self.paint(corners, colour, |_| opacity);
    }

    pub fn line(
        &mut self,
        [from, to]: [Point2<f32>; 2],
        radius: f32,
        colour: [u8; 3],
        opacity: f32,
    ) {
        let (radius_px, along) = ((radius * self.unit()).max(0.5), to - from);
        let margin = Vector2::repeat(radius_px + 1.0);
        self.paint([from.inf(&to) - margin, from.sup(&to) + margin], colour, |pixel| {
            let share =
                ((pixel - from).dot(&along) / (along.norm_squared() + 1e-6)).clamp(0.0, 1.0);
            opacity * (radius_px + 0.5 - (pixel - from - along * share).norm()).clamp(0.0, 1.0)
        });
    }

    pub fn ring(&mut self, centre: Point2<f32>, radius: f32, colour: [u8; 3]) {
        let (radius_px, half_px) = (radius * self.unit(), 0.25 * self.unit());
        let margin = Vector2::repeat(radius_px + half_px + 1.0);
        self.paint([centre - margin, centre + margin], colour, |pixel| {
            (half_px + 0.5 - ((pixel - centre).norm() - radius_px).abs()).clamp(0.0, 1.0)
        });
    }

    /// From the middle of the text's left edge.
    pub fn write(&mut self, at: Point2<f32>, text: &str, colour: [u8; 3]) {
        let cell = Vector2::new(0.6, 0.5) * self.unit();
        for (place, letter) in text.chars().enumerate() {
            let corner = at + Vector2::new(3.1 * place as f32, -2.0).component_mul(&cell);
            let point = |digits: &[u8; 2]| {
                corner
                    + Vector2::from(digits.map(|digit| f32::from(digit - b'0')))
                        .component_mul(&cell)
            };
            for stroke in strokes(letter).split(' ') {
                for ends in stroke.as_bytes().as_chunks().0.array_windows::<2>() {
                    self.line(ends.each_ref().map(point), 0.15, colour, 1.0);
                }
            }
        }
    }

    fn paint(
        &mut self,
        corners: [Point2<f32>; 2],
        colour: [u8; 3],
        opacity: impl Fn(Point2<f32>) -> f32,
    ) {
        let size = [self.frame.width(), self.frame.height()];
        let planes = self.frame.planes_mut().into_iter().zip(yuv_from_rgb(colour));
        for ((plane, value), step) in planes.zip([1, 2, 2]) {
            let cells = |axis: usize| {
                let [from, to] = corners
                    .map(|at| ((at[axis] / step as f32).round() as usize).min(size[axis] / step));
                from..to
            };
            for y in cells(1) {
                for x in cells(0) {
                    let share = opacity(Point2::new(x as f32 + 0.5, y as f32 + 0.5) * step as f32);
                    let cell = &mut plane[y * size[0] / step + x];
                    *cell =
                        (f32::from(*cell) * (1.0 - share) + f32::from(value) * share + 0.5) as u8;
                }
            }
        }
    }
}

/// Lines through points of a grid 2 wide and 4 high, as x and y digits. Only what the overlay says.
fn strokes(letter: char) -> &'static str {
    match letter {
        'A' => "041024 0323",
        'C' => "20000424",
        'E' => "20000424 0212",
        'F' => "200004 0212",
        'G' => "200004242212",
        'H' => "0004 2024 0222",
        'I' => "0020 1014 0424",
        'K' => "0004 200224",
        'L' => "000424",
        'M' => "0400122024",
        'N' => "04002420",
        'O' | '0' => "0020240400",
        'R' => "040020220224",
        'T' => "0020 1014",
        'W' => "0004122420",
        '1' => "011014",
        '2' => "002022020424",
        '3' => "00202404 0222",
        '4' => "000222 2024",
        '5' => "200002222404",
        '6' => "200004242202",
        '7' => "002014",
        '8' => "0020240400 0222",
        '9' => "220200202404",
        '-' => "0222",
        '.' => "1414",
        _ => "",
    }
}
