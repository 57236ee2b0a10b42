add_library(callproof_tracer SHARED
  answers.c aside.c audit.c backtraces.c binaries.c call_tree.c calls.c capture.c cfi.c code.c
  early_init.c environment.c exec.c folder.c image.c injection.c library.c map.c memory.c plan.c polls.c
  program.c python.c roles.c signatures.c spirv.c spool.c targets.c thunks.S unwind.c ur.c valgrind.c xpti.c
  timing/batches.c timing/level_zero.c timing/opencl.c timing/sheets.c timing/state.c
  timing/timing.c)
# GCC would inline short copies as `rep movs`, which takes longer to start than libc to finish.
target_compile_options(callproof_tracer PRIVATE -fno-builtin-memcpy)
# A call may arrive while the dynamic linker holds its lock, so nothing is left to resolve.
target_compile_options(callproof_tracer PRIVATE -ftls-model=initial-exec)
target_link_options(callproof_tracer PRIVATE -Wl,-z,now -Wl,-z,defs)
set_target_properties(callproof_tracer PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)

# An audit library has a libc of its own, where no sanitizer's runtime can live. So this traps.
option(CALLPROOF_TRACER_SANITIZE "Stop at undefined behaviour and overruns in the tracer" OFF)
if(CALLPROOF_TRACER_SANITIZE)
  set(sanitize -fsanitize=undefined,bounds-strict -fsanitize-undefined-trap-on-error
    -fstack-protector-strong -g)
  target_compile_options(callproof_tracer PRIVATE ${sanitize} -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3)
  target_link_options(callproof_tracer PRIVATE ${sanitize})
endif()

add_library(callproof_hooks SHARED hooks.c)

add_executable(supervisor supervisor.c)
target_compile_definitions(supervisor PRIVATE _GNU_SOURCE)

foreach(library callproof_tracer callproof_hooks)
  target_compile_definitions(${library} PRIVATE _GNU_SOURCE)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_custom_target(tracer DEPENDS callproof_tracer callproof_hooks supervisor)
install(TARGETS callproof_tracer callproof_hooks supervisor DESTINATION callproof/lib COMPONENT tracer)
install(FILES callproof.h DESTINATION callproof/include COMPONENT tracer)

add_executable(launcher launcher.c)
set_target_properties(launcher PROPERTIES OUTPUT_NAME callproof)
# The folder is there only while pip builds, and not for `make native`.
install(CODE "if(EXISTS \"${SKBUILD_SCRIPTS_DIR}\")
  file(INSTALL \"$<TARGET_FILE:launcher>\" DESTINATION \"${SKBUILD_SCRIPTS_DIR}\" TYPE PROGRAM)
endif()" COMPONENT launcher)
