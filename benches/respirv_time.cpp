// Usage: respirv_time IN.spv OUT.spv REPEATS
// Specializes a module with re-spirv, setting each constant to its default, and prints the median microseconds.
// Build: c++ -O2 -std=c++17 -I RE_SPIRV -I RE_SPIRV/external/SPIRV-Headers/include respirv_time.cpp RE_SPIRV/re-spirv.cpp

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <vector>

#include "re-spirv.h"

namespace {

enum : uint32_t { SPEC_TRUE = 48, SPEC_FALSE = 49, SPEC_CONSTANT = 50, DECORATE = 71, SPEC_ID = 1 };

std::vector<respv::SpecConstant> defaults(const std::vector<uint32_t> &words) {
    std::map<uint32_t, uint32_t> spec_ids;
    std::vector<respv::SpecConstant> found;
    for (size_t at = 5; at < words.size(); at += words[at] >> 16) {
        const uint32_t *inst = &words[at], opcode = inst[0] & 0xffff;
        if (opcode == DECORATE && inst[2] == SPEC_ID) {
            spec_ids[inst[1]] = inst[3];
        } else if (opcode >= SPEC_TRUE && opcode <= SPEC_CONSTANT && spec_ids.count(inst[2])) {
            const uint32_t value = opcode == SPEC_CONSTANT ? inst[3] : opcode == SPEC_TRUE;
            found.emplace_back(spec_ids[inst[2]], std::vector<uint32_t>{value});
        }
    }
    return found;
}

}  // namespace

int main(int count, char **arguments) {
    if (count != 4) return 2;
    std::ifstream file(arguments[1], std::ios::binary | std::ios::ate);
    std::vector<uint32_t> words(file.tellg() / 4);
    file.seekg(0).read(reinterpret_cast<char *>(words.data()), 4 * words.size());
    const std::vector<respv::SpecConstant> constants = defaults(words);
    const respv::Shader shader(words.data(), 4 * words.size(), true);
    if (shader.empty()) return 1;

    std::vector<double> times;
    std::vector<uint8_t> output;
    for (int left = std::atoi(arguments[3]); left > 0; left--) {
        const auto start = std::chrono::steady_clock::now();
        if (!respv::Optimizer::run(shader, constants.data(), constants.size(), output)) return 1;
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    std::ofstream(arguments[2], std::ios::binary).write(reinterpret_cast<char *>(output.data()), output.size());
    std::printf("%f\n", times[times.size() / 2]);
}
