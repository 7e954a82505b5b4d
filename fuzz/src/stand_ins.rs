//! The little that `gate` needs from modules which would bring in the SQL engine.

pub mod engine {
    pub fn suggestion<'a>(_: &str, _: impl IntoIterator<Item = &'a str>) -> String {
        String::new()
    }
}

pub mod queries {
    pub fn quote(text: &str) -> String {
        format!("{text:?}")
    }
}

pub mod schema {
    use std::sync::LazyLock;

    pub struct TableDef(Vec<ColumnDef>);

    pub struct ColumnDef {
        pub name: String,
        pub sql_type: String,
    }

    impl TableDef {
        pub fn columns(&self) -> &[ColumnDef] {
            &self.0
        }
    }

    /// Always `kernels`.
    pub fn table(_: &str) -> Option<&'static TableDef> {
        static KERNELS: LazyLock<TableDef> = LazyLock::new(|| {
            let column = |line: &str| {
                let mut words = line.strip_prefix("  ")?.split([' ', ',']).map(String::from);
                let name = words.next().filter(|name| name != "--")?;
                let sql_type = words.next()?;
                Some(ColumnDef { name, sql_type })
            };
            let lines = include_str!("../../schema/kernels.sql").lines();
            TableDef(lines.filter_map(column).collect())
        });
        Some(&KERNELS)
    }
}
