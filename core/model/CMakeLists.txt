find_package(Boost 1.81 CONFIG REQUIRED)

memtide_layer(model
    SOURCES activity.cpp command_line.cpp component.cpp gpu.cpp limit.cpp metric.cpp origin.cpp quantities.cpp rank.cpp
        regex.cpp site.cpp stack.cpp text.cpp
    LIBRARIES Boost::headers)
