memtide_layer(model SOURCES command_line.cpp component.cpp metric.cpp quantities.cpp stack.cpp text.cpp)
