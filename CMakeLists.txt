cmake_minimum_required(VERSION 3.22)
project(callproof LANGUAGES C CXX ASM)

option(CALLPROOF_WERROR "Treat compiler warnings as errors" OFF)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-Wall -Wextra $<$<BOOL:${CALLPROOF_WERROR}>:-Werror>)

add_subdirectory(harness/tracer)
add_subdirectory(harness/device)

# `callproof run` without a path runs this copy of the conformance suite.
if(NOT SKBUILD_STATE STREQUAL "editable")
  install(DIRECTORY expectations DESTINATION callproof PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY traces/baselines DESTINATION callproof/traces)
endif()
