cmake_minimum_required(VERSION 3.25)
project(exceptions LANGUAGES CXX)

find_package(cuspid REQUIRED)
add_executable(exceptions exceptions.cpp)
target_link_libraries(exceptions PRIVATE cuspid::cuspid)
