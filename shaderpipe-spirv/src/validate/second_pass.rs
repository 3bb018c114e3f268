//! Rules that look at a whole module again, each only where the module has what it is about.

use spirv::Capability as Cap;

use super::checker::Checker;
use super::fault::Check;
use super::stages::stage;
use super::types::holds;
use crate::module::Inst;

impl Checker<'_> {
    pub(super) fn second_pass(&mut self) -> Check {
        if self.entries.stages & stage::FAST_MATH_DEFAULT != 0 {
            self.each_in_functions(Self::under_fast_math_default)?;
        }
        if self.declared & holds::ENCODED_FLOAT != 0 {
            self.each_in_functions(Self::on_encoded_floats)?;
        }
        if self.has(Cap::TextureSampleWeightedQCOM)
            || self.has(Cap::TextureBlockMatchQCOM)
            || self.has(Cap::TextureBlockMatch2QCOM)
            || self.has(Cap::TileShadingQCOM)
        {
            self.each_in_functions(Self::on_special_textures)?;
        }
        if self.logical_pointers != self.fixed_pointers {
            self.variable_pointers()?;
        }
        match self.options.environment {
            Some(environment) => self.environment(environment),
            None => Ok(()),
        }
    }

    fn each_in_functions(&mut self, rule: fn(&Self, &Inst) -> Check) -> Check {
        let module = self.module;
        for (place, function) in module.functions.iter().enumerate() {
            for at in function.first as usize..function.last as usize {
                (self.function, self.at) = (place, at);
                rule(self, &module.insts[at])?;
            }
        }
        Ok(())
    }
}
