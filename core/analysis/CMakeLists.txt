memtide_layer(analysis
    SOURCES describe.cpp processes.cpp report.cpp scope.cpp sites.cpp steady_range.cpp timeline.cpp
    USES model store)
