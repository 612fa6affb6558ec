npm_once jscpd jscpd@5.4.3
TOOLYARD_BENCH_JSCPD=$(echo "$programs"/jscpd/node_modules/jscpd-*/bin/jscpd | cut -d' ' -f1)
export TOOLYARD_BENCH_JSCPD
