npm_once git-cliff git-cliff@2.14.2
TOOLYARD_BENCH_GIT_CLIFF=$(echo "$programs"/git-cliff/node_modules/git-cliff-*/bin/git-cliff)
export TOOLYARD_BENCH_GIT_CLIFF
