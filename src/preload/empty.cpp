// For a library that is only a name: whoever looks in it finds the symbols of libwarpsan.so, which it needs.
