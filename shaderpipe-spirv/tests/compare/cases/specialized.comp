layout(constant_id = 0) const uint COUNT = <<2 ~~ 3>>;
layout(constant_id = 1) const bool DOUBLED = false;
layout(constant_id = 2) const float GAIN = 1;
layout(binding = 0) buffer Data { uint count; float gain; uint values[]; };

void main() {
    uint copies[COUNT];
    for (uint at = 0; at < COUNT; at++) copies[at] = values[at];
    // These edits change nothing while the constants keep their defaults.
    count = copies[<<COUNT - 1 ~~ 1>>];
    if (DOUBLED) count *= <<2 ~~ 3>>;
    gain = <<GAIN ~~ GAIN * GAIN>>;
}
