#include "barkonce/cli/main.hpp"

int main(int count, char** arguments) { return barkonce::cli::main({arguments + 1, arguments + count}); }
