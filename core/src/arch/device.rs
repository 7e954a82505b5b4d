//! A GPU as a user names it: by product or by compute capability.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use super::{Gpu, Limits, Target, series};

/// A GPU whose limits are known.
#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub limits: &'static Limits,
    /// `None` for a compute capability, and for a product whose figures are not known.
    pub gpu: Option<&'static Gpu>,
    /// Whether it was named as a product.
    pub is_product: bool,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl Device {
    pub fn of_architecture(limits: &'static Limits) -> Self {
        Self {
            limits,
            gpu: None,
            is_product: false,
        }
    }

    fn key(&self) -> (u32, Option<&'static str>) {
        (self.limits.sm, self.gpu.map(|it| it.name))
    }

    /// Reads names with commas between, each device once. `all` is every architecture from Volta on.
    pub fn list(names: &str) -> Result<Vec<Self>, UnknownDevice> {
        let mut devices = Vec::new();
        for name in names.split(',') {
            let named = match name.trim().eq_ignore_ascii_case("all") {
                // 10.1 is the old name of 11.0.
                true => (Limits::all().iter())
                    .filter(|limits| limits.sm >= 70 && limits.sm != 101)
                    .map(Self::of_architecture)
                    .collect(),
                false => vec![name.parse()?],
            };
            for device in named {
                if !devices.contains(&device) {
                    devices.push(device);
                }
            }
        }
        Ok(devices)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.gpu {
            Some(gpu) => f.write_str(gpu.name),
            None => Target::sass(self.limits.sm).fmt(f),
        }
    }
}

impl FromStr for Device {
    type Err = UnknownDevice;

    /// Reads `sm_103`, `12.1` or `H100`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (sm, gpu) = match text.parse::<Target>() {
            Ok(target) => (Some(target.sm), None),
            Err(_) => Gpu::named(text).map(|gpu| (gpu.sm, gpu)).unzip(),
        };
        let limits = (sm.or_else(|| series::capability(text)))
            .and_then(Limits::of)
            .ok_or_else(|| UnknownDevice(text.to_owned()))?;
        Ok(Self {
            limits,
            gpu,
            is_product: text.parse::<Target>().is_err(),
        })
    }
}

/// A name that is neither a known product nor a known compute capability.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownDevice(String);

impl std::error::Error for UnknownDevice {}

impl fmt::Display for UnknownDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.trim().eq_ignore_ascii_case("all") || self.0.contains(',') {
            return write!(f, "{:?} names several GPUs, and this takes one", self.0);
        }
        write!(
            f,
            "unknown GPU {:?}. Name one of these architectures (also written as 9.0) or products:",
            self.0
        )?;
        for limits in Limits::all() {
            let products: Vec<_> = Gpu::all()
                .iter()
                .filter(|gpu| gpu.sm == limits.sm)
                .map(|gpu| gpu.name)
                .collect();
            let line = format!("sm_{:<4} {}", limits.sm, products.join(", "));
            write!(f, "\n  {}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_and_capabilities_are_devices() {
        for (text, shown, sm) in [
            ("sm_103", "sm_103", 103),
            ("12.1", "sm_121", 121),
            ("sm_90a", "sm_90", 90),
            ("h100", "H100", 90),
            ("NVIDIA A100-SXM4-80GB", "A100", 80),
            ("NVIDIA GeForce RTX 5070 Ti", "RTX 5070 Ti", 120),
            ("4090", "RTX 4090", 89),
        ] {
            let device: Device = text.parse().unwrap();
            assert_eq!((device.to_string().as_str(), device.limits.sm), (shown, sm));
        }
    }

    /// The names are those of NVIDIA's list of supported products, whose PCI ids give the chip.
    #[test]
    fn names_are_read_as_nvidia_smi_prints_them() {
        for line in include_str!("../../../fixtures/gpu_names.tsv").lines() {
            let (sm, names) = line.split_once('\t').unwrap();
            for name in names.split(',') {
                let device: Device = name.parse().expect(name);
                assert_eq!(device.limits.sm.to_string(), sm, "{name}");
            }
        }
    }

    #[test]
    fn several_gpus_in_the_place_of_one_are_not_called_unknown() {
        for text in ["all", "H100,A100"] {
            let message = text.parse::<Device>().unwrap_err().to_string();
            assert!(message.ends_with("this takes one"), "{message}");
        }
    }

    #[test]
    fn an_unknown_gpu_lists_the_known_ones() {
        for text in ["H1000", "sm_95", "", "A100 H100", "RTX 5000"] {
            let message = text.parse::<Device>().unwrap_err().to_string();
            assert!(message.starts_with(&format!("unknown GPU \"{text}\"")));
            assert!(message.contains("sm_103  B300, GB300"), "{message}");
        }
    }
}
