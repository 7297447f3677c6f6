# The writing side is all in headers, so that the probe can use it without linking anything.
memtide_layer(wire SOURCES ring_reader.cpp)
