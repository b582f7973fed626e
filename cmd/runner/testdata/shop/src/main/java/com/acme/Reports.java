package com.acme;

public class Reports extends RouteBuilder {}
