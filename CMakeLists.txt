cmake_minimum_required(VERSION 3.20)
project(occamx LANGUAGES CXX)

option(OCCAMX_WERROR "Treat compiler warnings as errors" OFF)
set(OCCAMX_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

if(CMAKE_CXX_COMPILER_LAUNCHER) # a compiler cache does better without them
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

include_directories(cpp)
# -Wno-psabi: vector types never cross the boundary of a shared object.
add_compile_options(-Wall -Wextra -Wshadow -Wno-psabi $<$<BOOL:${OCCAMX_WERROR}>:-Werror>)
# Clang warns where it declines an `omp simd` hint, which costs only speed.
add_compile_options($<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)

if(OCCAMX_SANITIZE)
  add_compile_options(-fsanitize=${OCCAMX_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${OCCAMX_SANITIZE})
endif()

file(GLOB_RECURSE KERNEL_SOURCES CONFIGURE_DEPENDS cpp/kernels/*.cpp)
file(GLOB BINDING_SOURCES CONFIGURE_DEPENDS cpp/bindings/*.cpp)

add_library(bindings OBJECT ${BINDING_SOURCES}) # compiled once, with baseline flags
target_link_libraries(bindings PUBLIC pybind11::module)
target_compile_options(bindings PRIVATE -O1) # glue only; halves its compile time
target_precompile_headers(bindings PRIVATE <pybind11/numpy.h>)

# One shared object per instruction set: within one binary, link order would decide which copy of
# an inline function runs. Never -ffast-math: NaN marks missing values.
function(add_core isa)
  Python_add_library(core_${isa} MODULE WITH_SOABI ${KERNEL_SOURCES})
  target_link_libraries(core_${isa} PRIVATE bindings Threads::Threads)
  target_compile_options(core_${isa} PRIVATE -fno-math-errno -fno-trapping-math -fopenmp-simd ${ARGN})
  target_precompile_headers(core_${isa} PRIVATE <algorithm> <atomic> <chrono> <cmath> <functional>
                            <numeric> <optional> <span> <thread> <vector>)
  set_target_properties(core_${isa} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${isa})
  install(TARGETS core_${isa} DESTINATION occamx/_native/${isa})
endfunction()

include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=x86-64-v3 HAVE_V3)
if(NOT (OCCAMX_SANITIZE AND HAVE_V3)) # sanitized builds are slow, and need only the core in use
  add_core(baseline)
endif()
if(HAVE_V3)
  add_core(v3 -march=x86-64-v3)
endif()

Python_add_library(_cpu MODULE WITH_SOABI cpp/cpu.cpp)
target_compile_definitions(_cpu PRIVATE OCCAMX_HAVE_V3=$<BOOL:${HAVE_V3}>)
install(TARGETS _cpu DESTINATION occamx/_native)
