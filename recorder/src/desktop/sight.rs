use std::{sync::Arc, time::Duration};

use reenact_store::{Pixels, event::Rect};

/// What a desktop is expected to show. There is no tolerance: every pixel that counts must be equal.
#[derive(Debug, Clone)]
pub struct Sight {
    pub pixels: Arc<Pixels>,
    /// The only part that counts, if not the whole screen.
    pub within: Option<Rect>,
    pub ignored: Vec<Rect>,
    /// How long it takes at least, because seeing it sooner would prove nothing.
    pub hold: Duration,
    /// How long it is waited for.
    pub patience: Duration,
    /// Whether it must still be there once the screen is quiet.
    pub must_last: bool,
}

impl Sight {
    pub fn is_in(&self, screen: &Pixels) -> bool {
        let expected = &*self.pixels;
        if (expected.width, expected.height) != (screen.width, screen.height) {
            return false;
        }
        let (columns, rows) = screen.spans(self.within.unwrap_or(screen.bounds()));
        let ignored: Vec<_> = self.ignored.iter().map(|&area| screen.spans(area)).collect();
        rows.into_iter().all(|y| {
            let (left, right) = (expected.row(y), screen.row(y));
            let bytes = |columns: &std::ops::Range<usize>| columns.start * 3..columns.end * 3;
            left[bytes(&columns)] == right[bytes(&columns)] || {
                let mut masked = right.to_vec();
                for (columns, _) in ignored.iter().filter(|(_, rows)| rows.contains(&y)) {
                    masked[bytes(columns)].copy_from_slice(&left[bytes(columns)]);
                }
                left[bytes(&columns)] == masked[bytes(&columns)]
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_level_of_one_pixel_counts_unless_it_is_ignored_or_outside() {
        let pixels = Arc::new(Pixels::filled(20, 10, [9; 3]));
        let mut screen = Pixels::clone(&pixels);
        screen.rgb[(4 * 20 + 7) * 3] += 1;
        let area = |x, y, width, height| Rect { x, y, width, height };
        let sees = |within, ignored: &[Rect]| {
            let (pixels, ignored, time) = (pixels.clone(), ignored.to_vec(), Duration::ZERO);
            Sight { pixels, within, ignored, hold: time, patience: time, must_last: false }.is_in(&screen)
        };
        assert!(!sees(None, &[]));
        assert!(sees(None, &[area(7, 4, 1, 1)]) && sees(None, &[area(-5, -5, u32::MAX, 10)]));
        assert!(!sees(None, &[area(8, 0, 20, 10), area(0, 0, 7, 10), area(0, 5, 20, 5), area(0, 0, 20, 4)]));
        assert!(sees(Some(area(8, -3, 50, 50)), &[]) && !sees(Some(area(7, -3, 50, 50)), &[]));
    }
}
