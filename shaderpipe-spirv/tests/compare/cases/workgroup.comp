layout(local_size_x = 96) in;
layout(binding = 0) readonly buffer Given { uint given[]; };
layout(binding = 1) writeonly buffer Results { uint results[]; };
shared uint tile[96];
shared uint total;

void main() {
    uint me = gl_LocalInvocationIndex;
    tile[me] = given[me];
    if (me == 0) total = <<0 ~~ 1>>;
    <<barrier(); ~~ >>
    <<atomicAdd ~~ atomicOr>>(total, <<tile[95 - me] == given[me]>>);
    <<barrier(); ~~ >>
    results[me] = total + <<tile[(me + 1) % 96] == given[(me + 1) % 96]>>;
    // Only the last invocation shows this.
    if (me == 95) results[96] = <<1 ~~ 2>>;
}
