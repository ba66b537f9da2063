#!/bin/sh
# Stands in for a service whose model provider has run out of credit. It makes no request.
echo "gateway starting"
sleep 0.3
echo "Error: 402 Insufficient credits" >&2
exit 1
