# Nothing goes to /etc: `barkonce init` writes the configuration.
install(TARGETS barkonce DESTINATION bin)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/barkonce OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/barkonce)
install(DIRECTORY conf/examples DESTINATION share/doc/barkonce)
install(FILES conf/barkonce.toml conf/barkonce.cron DESTINATION share/doc/barkonce/examples)
install(FILES packaging/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME barkonce.conf)
install(FILES packaging/systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME barkonce.conf)

# The rest is made while installing, since the units hold the prefix and `cmake --install` may change it.
install(CODE "set(built [[$<TARGET_FILE:barkonce>]])")
install(SCRIPT cmake/install_generated.cmake)
