//! A point on the executor's clock. The two methods that read that clock are in `current`.

use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::LazyLock;
use std::time::Duration;

/// A point in time on the executor's clock, be it real, manual or simulated.
///
/// Adding a [`Duration`] never overflows: the sum stops a thousand years ahead, at an instant that
/// no clock reaches. Subtracting one panics, as in std, if the system cannot represent the result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(std::time::Instant);

impl Instant {
    #[inline]
    pub(crate) fn real_now() -> Self {
        Self(std::time::Instant::now())
    }

    /// Where sums stop. A timer set to this or later does not fire.
    #[inline]
    pub(crate) fn never() -> Self {
        const MILLENNIUM: Duration = Duration::from_secs(1000 * 365 * 24 * 60 * 60);
        static NEVER: LazyLock<Instant> =
            LazyLock::new(|| Instant(std::time::Instant::now() + MILLENNIUM));
        *NEVER
    }

    /// The same point as std's `instant`.
    pub const fn from_std(instant: std::time::Instant) -> Self {
        Self(instant)
    }

    /// The same point as std's type, whose own `elapsed` always reads the system's clock.
    pub const fn into_std(self) -> std::time::Instant {
        self.0
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time since `earlier`, or `None` if that is later.
    pub fn checked_duration_since(&self, earlier: Self) -> Option<Duration> {
        self.0.checked_duration_since(earlier.0)
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_duration_since(earlier.0)
    }

    /// The instant `duration` later, if the system can represent it.
    #[inline]
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    /// The instant `duration` earlier, if the system can represent it.
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl From<std::time::Instant> for Instant {
    fn from(instant: std::time::Instant) -> Self {
        Self(instant)
    }
}

impl From<Instant> for std::time::Instant {
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        let never = Self::never();
        match self.checked_add(duration) {
            Some(sum) if sum < never => sum,
            _ => never.max(self),
        }
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        *self = *self - duration;
    }
}

impl fmt::Debug for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
