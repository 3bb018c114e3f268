//! Ray tracing, ray queries, and the outputs of task and mesh shaders.

use spirv::{Op, StorageClass as Class};

use super::checker::{Checker, home};
use super::fault::Check;
use super::stages::stage;
use super::synchronization::is_64_bit_handle;
use super::types::{Type, Want, any, kind};
use crate::grammar::OperandKind;
use crate::module::Id;

const SCENE: Want = any(kind::ACCELERATION_STRUCTURE);
const INT: Want = Want::INT32;
const FLOAT: Want = Want::FLOAT32;
/// Origin, start, direction and end.
const RAY: [Want; 4] = [Want::vec(3), FLOAT, Want::vec(3), FLOAT];

impl Checker<'_> {
    /// Accepts any opcode that it does not list.
    pub(super) fn ray_operation(&self, op: Op, result: &Type, ops: &[Id]) -> Check {
        let gives = match op {
            Op::TraceRayKHR => {
                self.are(ops, &[SCENE, INT, INT, INT, INT, INT])?;
                self.are(&ops[6..], &RAY)?;
                self.ray_flags(ops[1])?;
                self.variable_in(
                    ops[10],
                    &[Class::RayPayloadKHR, Class::IncomingRayPayloadKHR],
                )?;
                return self.only_in(stage::TRACING);
            }
            Op::ExecuteCallableKHR => {
                self.is(ops[0], Want::UINT32)?;
                self.variable_in(
                    ops[1],
                    &[Class::CallableDataKHR, Class::IncomingCallableDataKHR],
                )?;
                return self.only_in(stage::TRACING | stage::CALLABLE);
            }
            Op::ReportIntersectionKHR => {
                self.signature(result, Want::BOOL, ops, &[FLOAT, Want::UINT32])?;
                return self.only_in(stage::INTERSECTION);
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => return self.only_in(stage::ANY_HIT),
            Op::ConvertUToAccelerationStructureKHR => {
                ensure!(
                    self,
                    is_64_bit_handle(self.of(ops[0])),
                    "an address is a 64-bit unsigned integer, or two of 32 bits"
                );
                return self.gives(result, SCENE);
            }
            Op::RayQueryInitializeKHR => {
                self.are(&ops[1..], &[SCENE, INT, INT])?;
                self.are(&ops[4..], &RAY)?;
                self.ray_flags(ops[2])?;
                return self.ray_query(ops[0]);
            }
            Op::RayQueryTerminateKHR
            | Op::RayQueryConfirmIntersectionKHR
            | Op::RayQueryGenerateIntersectionKHR => {
                self.are(&ops[1..], &[FLOAT])?;
                return self.ray_query(ops[0]);
            }
            Op::RayQueryProceedKHR
            | Op::RayQueryGetIntersectionFrontFaceKHR
            | Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR => Want::BOOL,
            Op::RayQueryGetIntersectionTKHR | Op::RayQueryGetRayTMinKHR => FLOAT,
            Op::RayQueryGetRayFlagsKHR
            | Op::RayQueryGetIntersectionTypeKHR
            | Op::RayQueryGetIntersectionInstanceCustomIndexKHR
            | Op::RayQueryGetIntersectionInstanceIdKHR
            | Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
            | Op::RayQueryGetIntersectionGeometryIndexKHR
            | Op::RayQueryGetIntersectionPrimitiveIndexKHR => INT,
            Op::RayQueryGetIntersectionBarycentricsKHR => Want::vec(2),
            Op::RayQueryGetWorldRayOriginKHR
            | Op::RayQueryGetWorldRayDirectionKHR
            | Op::RayQueryGetIntersectionObjectRayOriginKHR
            | Op::RayQueryGetIntersectionObjectRayDirectionKHR => Want::vec(3),
            Op::RayQueryGetIntersectionObjectToWorldKHR
            | Op::RayQueryGetIntersectionWorldToObjectKHR => {
                ensure!(
                    self,
                    (result.count, result.lanes) == (4, 3),
                    "a transform has 4 columns and 3 rows"
                );
                any(kind::MATRIX).bits(32)
            }
            Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => {
                ensure!(
                    self,
                    result.count == 3 && self.element(result).fits(Want::vec(3)),
                    "a triangle is 3 vectors of 3 floats"
                );
                any(kind::ARRAY)
            }
            _ => return Ok(()),
        };
        self.gives(result, gives)?;
        if let Some(&intersection) = ops.get(1) {
            self.is(intersection, INT)?;
            self.must_be_constant(intersection)?;
        }
        self.ray_query(ops[0])
    }

    fn ray_flags(&self, id: Id) -> Check {
        let flag = spirv::RayFlags::FORCE_OPACITY_MICROMAP2_STATE_EXT.bits();
        match self.integer(id) {
            Some(flags) if flags as u32 & flag != 0 => self.enabled(OperandKind::RayFlags, flag),
            _ => Ok(()),
        }
    }

    fn ray_query(&self, id: Id) -> Check {
        let pointer = self.is(id, any(kind::TYPED_POINTER))?;
        ensure!(
            self,
            self.element(pointer).is(kind::RAY_QUERY),
            "%{id} must point to a ray query"
        );
        Ok(())
    }

    pub(super) fn variable_in(&self, id: Id, classes: &[Class]) -> Check<&Type> {
        let pointer = self.pointer_into(id, classes)?;
        ensure!(
            self,
            self.home(id) == home::VARIABLE,
            "%{id} must be a variable itself"
        );
        Ok(pointer)
    }

    pub(super) fn mesh_output(&self, op: Op, ops: &[Id]) -> Check {
        self.are(ops, &[Want::UINT32; 3])?;
        if matches!(op, Op::EmitMeshTasksEXT) {
            if let Some(&payload) = ops.get(3) {
                self.variable_in(payload, &[Class::TaskPayloadWorkgroupEXT])?;
            }
            return self.only_in(stage::TASK_EXT);
        }
        for (&count, most) in ops.iter().zip(self.entries.most_outputs) {
            let Some(most) = most else { continue };
            let fits = self.integer(count).is_none_or(|count| count <= most.into());
            ensure!(
                self,
                fits,
                "%{count} is more than the {most} outputs that the execution mode declares"
            );
        }
        self.only_in(stage::MESH_EXT)
    }
}
