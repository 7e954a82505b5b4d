//! Turns a plain description of a function into a DataFusion one.

use std::hash::{Hash, Hasher};

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{
    ColumnarValue, DocSection, Documentation, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility,
};

use super::arguments::Arguments;

/// A function's name, parameters, documentation and code.
#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub example: &'static str,
    pub params: &'static [Param],
    /// How many of the leading parameters must be given.
    pub required: usize,
    pub returns: fn() -> DataType,
    pub evaluate: fn(&Arguments) -> Result<ArrayRef>,
}

/// A parameter's name, type and documentation.
#[derive(Debug)]
pub struct Param(pub &'static str, pub Kind, pub &'static str);

/// What a parameter accepts.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// Text, or a number that stands for it, as `90` does for `'sm_90'`.
    Text,
    Integer,
    /// Any number. Its fraction is dropped.
    Number,
}

impl Definition {
    pub fn to_udf(&'static self) -> ScalarUDF {
        let mut signature = Signature::user_defined(Volatility::Immutable);
        signature.parameter_names =
            Some(self.params.iter().map(|param| param.0.to_owned()).collect());
        ScalarUDF::new_from_impl(Function {
            definition: self,
            signature,
            documentation: self.documentation(),
        })
    }

    fn documentation(&self) -> Documentation {
        let section = DocSection {
            include: true,
            label: "CUDA",
            description: None,
        };
        let builder = Documentation::builder(section, self.description, self.syntax())
            .with_sql_example(self.example);
        (self.params.iter())
            .fold(builder, |builder, Param(name, _, about)| {
                builder.with_argument(*name, *about)
            })
            .build()
    }

    /// `name(a, b [, c, d])`.
    fn syntax(&self) -> String {
        let names: Vec<_> = self.params.iter().map(|param| param.0).collect();
        match names.split_at(self.required) {
            (required, []) => format!("{}({})", self.name, required.join(", ")),
            (required, optional) => format!(
                "{}({} [, {}])",
                self.name,
                required.join(", "),
                optional.join(", ")
            ),
        }
    }
}

impl Param {
    fn coerce(&self, given: &DataType) -> Result<DataType> {
        let Self(name, kind, _) = self;
        match (kind, given) {
            // An untyped NULL keeps its type: that is how `Arguments` knows an argument was left out.
            (_, DataType::Null) => Ok(DataType::Null),
            (_, DataType::Dictionary(_, values)) => self.coerce(values),
            (Kind::Text, _) if given.is_string() || given.is_numeric() => Ok(DataType::Utf8View),
            (Kind::Integer, _) if given.is_integer() => Ok(DataType::Int64),
            (Kind::Number, _) if given.is_numeric() => Ok(DataType::Int64),
            (Kind::Text, _) => plan_err!("{name} must be text, not {given}"),
            (Kind::Integer, _) => plan_err!("{name} must be an integer, not {given}"),
            (Kind::Number, _) => plan_err!("{name} must be a number, not {given}"),
        }
    }
}

#[derive(Debug)]
struct Function {
    definition: &'static Definition,
    signature: Signature,
    documentation: Documentation,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        self.definition.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.documentation)
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok((self.definition.returns)())
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let Definition {
            params, required, ..
        } = self.definition;
        if !(*required..=params.len()).contains(&given.len()) {
            return plan_err!(
                "wrong number of arguments; write {}",
                self.definition.syntax()
            );
        }
        params
            .iter()
            .zip(given)
            .map(|(param, given)| param.coerce(given))
            .collect()
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arguments = Arguments::new(self.definition.params, call)?;
        (self.definition.evaluate)(&arguments).map(ColumnarValue::Array)
    }
}
