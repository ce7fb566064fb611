# A C++ project without Python. Configure it with -DCMAKE_PREFIX_PATH=<where cuspid is installed>.
cmake_minimum_required(VERSION 3.25)
project(saxpy LANGUAGES CXX)

find_package(cuspid REQUIRED)
add_executable(saxpy ../saxpy.cpp)
target_link_libraries(saxpy PRIVATE cuspid::cuspid)
