add_executable(memtide-gui main.cpp)
target_link_libraries(memtide-gui PRIVATE memtide_app memtide_ui)
