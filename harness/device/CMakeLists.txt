set(CALLPROOF_DEVICE_SANITIZE "" CACHE STRING "Sanitizers for the software device: address,undefined or thread")

set(api_header ${CMAKE_CURRENT_BINARY_DIR}/oneapi.h)
file(GLOB api_model ../callproof/api/*.py ../callproof/api/data/ze*.json ../callproof/api/data/cl*.json)
add_custom_command(OUTPUT ${api_header}
  COMMAND ${Python_EXECUTABLE} -B -S -m callproof.api.c_header ${api_header}.new ze cl
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${api_header}.new ${api_header}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/..
  DEPENDS ${api_model})

add_library(device MODULE ${api_header}
  address_space.cpp append.cpp caches.cpp capacity.cpp capture.cpp command.cpp config.cpp
  device.cpp dispatch.cpp driver.cpp event.cpp function_pointers.cpp graph.cpp image.cpp
  image_copy.cpp image_format.cpp ipc_event.cpp ipc_memory.cpp kernel.cpp link.cpp list.cpp
  memory.cpp memory_file.cpp memory_sync.cpp module.cpp mutable.cpp opencl.cpp program.cpp
  program_cache.cpp queue.cpp scheduler.cpp source.cpp spirv_edit.cpp spirv_read.cpp stream.cpp
  strict/kernel_check.cpp strict/page_guard.cpp strict/stop.cpp strict/strict.cpp strict/watch.cpp
  strict/watchpoints.cpp sysman.cpp topology.cpp twin/dispatch.cpp twin/platform.cpp
  twin/program.cpp virtual_memory.cpp)
set_target_properties(device PROPERTIES OUTPUT_NAME callproof_device VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(device PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_precompile_headers(device PRIVATE
  <algorithm> <chrono> <deque> <map> <memory> <mutex> <set> <span> <string> <unordered_map>
  <variant> <vector> ${api_header})
# Designated initialisers leave fields out on purpose.
target_compile_options(device PRIVATE -Wno-missing-field-initializers $<$<CONFIG:Release>:-O2>)

find_package(Threads REQUIRED)
target_link_libraries(device PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# The loader closes its drivers while the engines' threads still exist.
target_link_options(device PRIVATE -Wl,-z,nodelete
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(CALLPROOF_DEVICE_SANITIZE)
  set(sanitize -fsanitize=${CALLPROOF_DEVICE_SANITIZE} -fno-sanitize-recover=all -g)
  target_compile_options(device PRIVATE ${sanitize})
  target_link_options(device PRIVATE ${sanitize})
endif()

install(TARGETS device DESTINATION callproof/lib COMPONENT device)
