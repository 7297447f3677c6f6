add_library(memtide_app STATIC interruption.cpp)
target_include_directories(memtide_app PUBLIC ${PROJECT_SOURCE_DIR}/app)
target_link_libraries(memtide_app PUBLIC memtide_options)
