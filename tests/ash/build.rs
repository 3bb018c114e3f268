fn main() {
    shaderpipe::build();
}
