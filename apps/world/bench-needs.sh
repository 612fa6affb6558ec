source apps/world/test-needs.sh
