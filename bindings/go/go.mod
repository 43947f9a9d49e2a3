module kpart

go 1.24
