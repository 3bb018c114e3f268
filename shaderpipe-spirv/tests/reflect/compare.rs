//! Changes between interfaces, and vertex and fragment shaders that do not fit.

use shaderpipe_spirv::internal::Interface;

use super::SCENE;

fn parsed(text: &str) -> Interface {
    Interface::parse(text.split(['\n', ';'])).unwrap()
}

#[test]
fn each_change_is_put_in_words() {
    for (old, new, expected) in [
        (
            "camera set=0 binding=0",
            "camera set=2 binding=5",
            "binding `camera` moved from set 0, binding 0 to set 2, binding 5",
        ),
        (
            "count offset=0",
            "count offset=4",
            "member `count` of binding `Cells` moved from offset 0 to offset 4",
        ),
        (
            "uv location=0",
            "uv location=1",
            "input `uv` of entry point `main` moved from location 0 to location 1",
        ),
        (
            " count=6",
            "",
            "binding `shadows` changed its count from 6 to 1",
        ),
        (
            "major=row",
            "major=column",
            "member `skew` of binding `camera` changed its major from row to column",
        ),
        (
            "offset=24 type=f32",
            "offset=24 type=u32",
            "member `time` of push-constant block `push` changed its type from f32 to u32",
        ),
        (
            "default=0.5",
            "default=1.0",
            "spec constant `GAIN` changed its default from 0.5 to 1.0",
        ),
        (
            "binding nearest set=1 binding=2 kind=sampler",
            "",
            "binding `nearest` (set 1, binding 2) was removed",
        ),
        (
            "default=true",
            "default=true;spec-constant - id=9",
            "unnamed spec constant (id 9) was added",
        ),
        (
            "entry main",
            "entry start",
            "entry point `main` was renamed `start`",
        ),
    ] {
        assert_eq!(
            parsed(SCENE).changes(&parsed(&SCENE.replace(old, new))),
            [expected]
        );
    }
}

#[test]
fn a_new_name_alone_is_only_a_rename() {
    let (old, new) = (
        parsed(SCENE),
        parsed(&SCENE.replace("member view", "member eye")),
    );
    assert_eq!(old.changes(&new), [""; 0]);
    assert_eq!(
        old.renames(&new),
        ["member `view` of binding `camera` was renamed `eye`"]
    );
}

#[test]
fn things_are_followed_by_name_before_place() {
    let old = parsed(
        "binding a set=0 binding=0; member x offset=0; member y offset=4; binding b set=0 binding=1",
    );
    let new = parsed(
        "binding b set=0 binding=0; binding a set=0 binding=1; member x offset=0; member n offset=4; member y offset=8",
    );
    let expected = [
        "binding `a` moved from set 0, binding 0 to set 0, binding 1",
        "member `y` of binding `a` moved from offset 4 to offset 8",
        "member `n` (offset 4) of binding `a` was added",
        "binding `b` moved from set 0, binding 1 to set 0, binding 0",
    ];
    assert_eq!(old.changes(&new), expected);
}

#[test]
fn an_unnamed_binding_is_followed_by_what_it_is() {
    let old = parsed(
        "binding - set=0 binding=0 kind=sampler; binding - set=0 binding=1 kind=sampled-image",
    );
    let new = parsed(
        "binding - set=0 binding=0 kind=sampler; binding - set=0 binding=4 kind=sampled-image",
    );
    assert_eq!(
        old.changes(&new),
        ["unnamed binding moved from set 0, binding 1 to set 0, binding 4"]
    );
}

#[test]
fn damaged_lines_are_refused() {
    for line in [
        "member x offset=0",
        "binding",
        "binding set=0",
        "binding a set",
        "<<<<<<< HEAD",
    ] {
        assert!(
            Interface::parse([line])
                .unwrap_err()
                .message()
                .contains(line)
        );
    }
}

#[test]
fn inputs_must_be_written_with_their_own_type() {
    let vertex = parsed(
        "entry main stage=vertex; input unread location=9 type=f32
        output color location=0 type=vec3<f32>; output frame location=1 type=mat3x2<f32>
        output wide location=4 type=vec3<f64>; output list location=6 type=u32[2]",
    );
    let faults = |input: &str| {
        vertex.mismatches(&parsed(&format!(
            "entry main stage=fragment; input x {input}"
        )))
    };
    for fitting in [
        "location=0 type=vec2<f32>",
        "location=0 component=2 type=f32",
        "location=3 type=vec2<f32>",
        "location=5 type=f64",
        "location=7 type=u32",
    ] {
        assert_eq!(faults(fitting), [""; 0]);
    }
    for misfit in [
        "location=0 type=vec3<i32>",
        "location=0 component=3 type=f32",
        "location=1 type=mat4x2<f32>",
        "location=6 type=u32[3]",
    ] {
        assert_eq!(faults(misfit).len(), 1, "{misfit}");
    }
    assert_eq!(
        faults("location=9 type=f32"),
        ["fragment input `x` (location 9, f32) has no vertex output"]
    );
    let longer = "fragment input `x` (location 0, vec4<f32>) does not fit vertex output `color` (location 0, vec3<f32>)";
    assert_eq!(faults("location=0 type=vec4<f32>"), [longer]);
    assert_eq!(
        vertex.mismatches(&vertex),
        ["the fragment shader has no fragment entry point"]
    );
}
