add_subdirectory(comparison)
add_subdirectory(micro)
