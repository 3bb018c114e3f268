struct Particle { float4 position; float4 speed; };
StructuredBuffer<Particle> before : register(t0);
RWStructuredBuffer<Particle> after : register(u1);

Particle moved(StructuredBuffer<Particle> particles, uint index) {
    Particle particle = particles[index];
    particle.position += particle.speed;
    return particle;
}

void put(RWStructuredBuffer<Particle> particles, uint index, Particle particle) { particles[index] = particle; }

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) { put(after, id.x, moved(before, id.x)); }
