# A Python extension that shares cuspid's objects. It must use the nanobind release that cuspid was built with.
cmake_minimum_required(VERSION 3.25)
project(accumulator LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3.1 CONFIG REQUIRED)
find_package(cuspid REQUIRED)
nanobind_add_module(accumulator FREE_THREADED accumulator.cpp)
target_link_libraries(accumulator PRIVATE cuspid::cuspid)
