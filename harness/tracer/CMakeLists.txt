add_library(callproof_tracer SHARED
  audit.c calls.c capture.c image.c library.c memory.c plan.c spool.c targets.c thunks.S ur.c)
# Calls arrive while the workload's loader holds its lock, so nothing may be left to resolve.
target_compile_options(callproof_tracer PRIVATE -ftls-model=initial-exec)
target_link_options(callproof_tracer PRIVATE -Wl,-z,now -Wl,-z,defs)
set_target_properties(callproof_tracer PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)

add_library(callproof_hooks SHARED hooks.c)

foreach(library callproof_tracer callproof_hooks)
  target_compile_definitions(${library} PRIVATE _GNU_SOURCE)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_custom_target(tracer DEPENDS callproof_tracer callproof_hooks)
install(TARGETS callproof_tracer callproof_hooks DESTINATION callproof/lib COMPONENT tracer)
install(FILES callproof.h DESTINATION callproof/include COMPONENT tracer)
