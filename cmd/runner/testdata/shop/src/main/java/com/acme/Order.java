package com.acme;

public class Order {
    private static final long serialVersionUID = 1;
    private String id;
    public boolean paid;
    private BigDecimal total;
    private List<Order> parts = new ArrayList<>();
}
