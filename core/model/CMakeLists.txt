memtide_layer(model SOURCES metric.cpp quantities.cpp stack.cpp text.cpp)
