# The validator and the player that exports are held to.
npm_once motion-peers gltf-validator@2.0.0-dev.3.10 three@0.188.0 @pixiv/three-vrm@3.7.0 @pixiv/three-vrm-animation@3.7.0
export TOOLYARD_TEST_MOTION_PEERS=$programs/motion-peers
