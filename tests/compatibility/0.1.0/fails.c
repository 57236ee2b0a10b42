int main(int argc, char **argv) { return BASE + argc; }
