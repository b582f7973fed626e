package com.acme;

public class OrderService {
    public boolean isPaid(Order order) { return order.paid; }

    // public String price(String unused) {}
    public Order price(@Body Order order) throws Exception { return order; }
}
