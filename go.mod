module github.com/aldrinleal/garrascript

go 1.25
