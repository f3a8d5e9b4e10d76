// This file keeps the go command out of node_modules.
module chela-node-tests
