module kpart/internal/parity

go 1.24

require kpart v0.0.0

replace kpart => ../../
