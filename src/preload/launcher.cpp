// The program that `warpsan launch` checks.

extern "C" int warpsan_launch(int count, char** arguments);

int main(int argc, char** argv) { return warpsan_launch(argc - 1, argv + 1); }
