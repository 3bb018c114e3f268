// Balls on a chequered floor. They are drawn as meshes, and shadowed and reflected by rays.

struct Camera {
    eye: vec3f,
    focal_length: f32,
    look_at: vec3f,
    aspect: f32,
    sun: vec3f,
}

struct Ball {
    center: vec3f,
    radius: f32,
    color: vec3f,
    gloss: f32,
}

struct Draw {
    // Which ball to draw. A negative index draws the floor.
    ball: i32,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<storage, read> balls: array<Ball>;
var<immediate> draw: Draw;

const NEAR = 0.1;
const HORIZON = vec3f(0.62, 0.72, 0.85);
const ZENITH = vec3f(0.12, 0.28, 0.65);

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
}

fn project(position: vec3f) -> vec4f {
    let forward = normalize(camera.look_at - camera.eye);
    let right = normalize(cross(forward, vec3f(0.0, 1.0, 0.0)));
    let view = (position - camera.eye) * mat3x3f(right, cross(forward, right), forward);
    return vec4f(view.xy * camera.focal_length / vec2f(camera.aspect, 1.0), view.z - NEAR, view.z);
}

@vertex
fn place(@location(0) position: vec3f, @location(1) normal: vec3f) -> Surface {
    var placed = position;
    if draw.ball >= 0 {
        placed = balls[draw.ball].center + position * balls[draw.ball].radius;
    }
    return Surface(project(placed), placed, normal);
}

fn sky(direction: vec3f) -> vec3f {
    return mix(HORIZON, ZENITH, sqrt(saturate(direction.y)));
}

fn floor_color(position: vec3f) -> vec3f {
    let wave = sin(position.x * 2.5) * sin(position.z * 2.5);
    let blur = 0.02 + 0.001 * dot(position - camera.eye, position - camera.eye);
    return mix(vec3f(0.25, 0.26, 0.28), vec3f(0.62, 0.6, 0.55), smoothstep(-blur, blur, wave));
}

fn fog(color: vec3f, distance: f32) -> vec3f {
    return mix(color, HORIZON, smoothstep(6.0, 28.0, distance));
}

// How much of the sun (x) and of the sky (y) the other balls leave.
fn light_reaching(position: vec3f, normal: vec3f) -> vec2f {
    var light = vec2f(1.0);
    for (var i = 0; i < i32(arrayLength(&balls)); i++) {
        if i == draw.ball {
            continue;
        }
        let offset = balls[i].center - position;
        let along = dot(offset, normalize(camera.sun));
        if along > 0.0 {
            let miss = sqrt(max(dot(offset, offset) - along * along, 0.0)) - balls[i].radius;
            light.x *= smoothstep(-0.08, 0.08, miss / along);
        }
        light.y *= 1.0 - saturate(dot(normal, normalize(offset)) * pow(balls[i].radius / length(offset), 2.0));
    }
    return light;
}

fn reflection(position: vec3f, direction: vec3f) -> vec3f {
    var nearest = 1e6;
    var color = sky(direction);
    if direction.y < -0.001 {
        nearest = position.y / -direction.y;
        color = fog(floor_color(position + direction * nearest), nearest);
    }
    for (var i = 0; i < i32(arrayLength(&balls)); i++) {
        let offset = balls[i].center - position;
        let along = dot(offset, direction);
        let depth = balls[i].radius * balls[i].radius - dot(offset, offset) + along * along;
        if i != draw.ball && along > 0.0 && depth > 0.0 && along - sqrt(depth) < nearest {
            nearest = along - sqrt(depth);
            let normal = normalize(direction * nearest - offset);
            color = balls[i].color * (0.3 + saturate(dot(normal, normalize(camera.sun))));
        }
    }
    return color;
}

@fragment
fn shade(surface: Surface) -> @location(0) vec4f {
    let normal = normalize(surface.normal);
    let ray = normalize(surface.position - camera.eye);
    var albedo = floor_color(surface.position);
    var gloss = 0.0;
    if draw.ball >= 0 {
        albedo = balls[draw.ball].color;
        gloss = balls[draw.ball].gloss;
    }

    let sun = normalize(camera.sun);
    let light = light_reaching(surface.position, normal);
    var color = albedo * (saturate(dot(normal, sun)) * light.x + 0.45 * light.y * mix(HORIZON, sky(normal), 0.5));
    if gloss > 0.0 {
        let mirrored = reflect(ray, normal);
        let fresnel = mix(gloss, 1.0, pow(saturate(1.0 + dot(ray, normal)), 5.0));
        color = mix(color, reflection(surface.position, mirrored), fresnel);
        color += light.x * pow(max(dot(mirrored, sun), 0.001), 120.0);
    }
    return vec4f(fog(color, distance(surface.position, camera.eye)), 1.0);
}
