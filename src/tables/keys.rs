//! The columns that tables share. All are cheap, so filters on them run before any row is made.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use datafusion::common::internal_datafusion_err;
use datafusion::error::Result;

use super::Cell;
use super::cell::ColumnBuilder;
use super::launched::Launched;
use crate::ingest::{OpenImage, Reader};

type KeyColumn<P> = Box<dyn for<'a> Fn(&'a P) -> Cell<'a>>;

/// What rows come from.
pub trait Parent: Sized + 'static {
    fn key(_name: &str) -> Option<KeyColumn<Self>> {
        None
    }

    fn key_column<'a>(
        field: &Field,
        parents: impl ExactSizeIterator<Item = &'a Self>,
    ) -> Result<ArrayRef> {
        let get = Self::key(field.name())
            .ok_or_else(|| internal_datafusion_err!("nothing fills {field}"))?;
        let mut column = ColumnBuilder::new(field.data_type(), parents.len());
        parents.for_each(|parent| column.append(get(parent)));
        Ok(column.finish())
    }
}

impl Parent for () {}

impl Parent for Arc<Reader> {}

/// None of these unpacks the image.
impl Parent for Arc<OpenImage> {
    fn key(name: &str) -> Option<KeyColumn<Self>> {
        let get: fn(&Self) -> Cell = match name {
            "image_id" => |image| image.id.into(),
            "artifact_id" => |image| image.file.artifact_id.into(),
            "file_id" => |image| image.file.id.into(),
            "fatbin_id" => |image| image.fatbin_id.into(),
            "path" => |image| image.file.path.as_str().into(),
            "arch" => |image| image.arch.as_ref().into(),
            "sm" => |image| image.entry.target.map(|target| target.sm).into(),
            "beside_sass" => |image| image.is_beside_sass().into(),
            _ => return None,
        };
        Some(Box::new(get))
    }
}

/// None of these looks at the code.
impl Parent for Launched {
    fn key(name: &str) -> Option<KeyColumn<Self>> {
        let get: fn(&Self) -> Cell = match name {
            "function_id" => |f| f.id().into(),
            "name" => |f| f.name().demangled.as_str().into(),
            "mangled" => |f| f.mangled().into(),
            "template" => |f| f.name().template().into(),
            "match_key" => |f| f.name().match_key().into(),
            "is_kernel" => |f| f.is_kernel().into(),
            "is_twin" => |f| f.is_twin().into(),
            "translation_unit" => |f| {
                struct Unit(Option<String>);
                let unit = (f.image.memo).get_or_compute(|| Unit(f.image.translation_unit()));
                unit.0.as_ref().into()
            },
            "code_size" => |f| f.code_size().into(),
            "size" => |f| f.image.layout().total(f.index, |part| part.size).into(),
            "file_size" => |f| f.image.layout().total(f.index, |it| it.file_size).into(),
            "regs" => |f| f.regs().into(),
            "stack" => |f| f.info().and_then(|info| info.stack).into(),
            "smem" => |f| f.smem().into(),
            "threads" => |f| f.threads(&f.launch).into(),
            "launch_limits" => |f| f.declared().to_string().into(),
            "block_shape" => |f| f.block(&f.launch).map(|it| it.to_string()).into(),
            "grid_shape" => |f| f.launch.grid.map(|it| it.to_string()).into(),
            "smem_dynamic" => |f| f.smem_dynamic(&f.launch).into(),
            _ => {
                let of_image = <Arc<OpenImage>>::key(name)?;
                return Some(Box::new(move |f| of_image(&f.image)));
            }
        };
        Some(Box::new(get))
    }
}
