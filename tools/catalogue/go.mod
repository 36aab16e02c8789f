module alloy-host/tools/catalogue

go 1.24
