cmake_minimum_required(VERSION 3.21)
project(detect_disk LANGUAGES CXX)

find_package(dprime 0.3 REQUIRED)
add_executable(detect_disk detect_disk.cpp)
target_link_libraries(detect_disk PRIVATE dprime::core)
