//! The classes of fault that `cargo runq test --faults` allows.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FaultClass {
    Net,
    Silence,
    Disk,
    Clock,
    Late,
}

impl FaultClass {
    const ALL: [Self; 5] = [
        Self::Net,
        Self::Silence,
        Self::Disk,
        Self::Clock,
        Self::Late,
    ];

    pub fn name(self) -> &'static str {
        ["net", "silence", "disk", "clock", "late"][self as usize]
    }
}

/// A set of them.
#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub struct FaultClasses(pub(super) u8);

impl FaultClasses {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, class: FaultClass) -> bool {
        self.0 >> class as u8 & 1 == 1
    }
}

impl Extend<FaultClass> for FaultClasses {
    fn extend<I: IntoIterator<Item = FaultClass>>(&mut self, classes: I) {
        (classes.into_iter()).for_each(|class| self.0 |= 1 << class as u8);
    }
}

impl FromStr for FaultClasses {
    type Err = String;

    /// Takes names with commas between them.
    fn from_str(list: &str) -> Result<Self, String> {
        let mut classes = Self::default();
        for name in list.split(',').map(str::trim) {
            match FaultClass::ALL.into_iter().find(|it| it.name() == name) {
                Some(class) => classes.extend([class]),
                None if name == "all" => classes.extend(FaultClass::ALL),
                None if list.trim() == "none" => {}
                None if name == "none" => {
                    return Err("`none` cannot go with a class of fault".into());
                }
                None => {
                    let known = FaultClass::ALL.map(FaultClass::name).join(", ");
                    return Err(format!(
                        "unknown class of fault `{name}`; expected any of {known}, with commas \
                         between them, or `all` or `none`"
                    ));
                }
            }
        }
        Ok(classes)
    }
}

impl fmt::Display for FaultClasses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes = FaultClass::ALL.into_iter().filter(|it| self.has(*it));
        f.write_str(&Vec::from_iter(classes.map(FaultClass::name)).join(","))
    }
}
