use axum::Router;
use tokio::{net::TcpListener, runtime::Runtime};

/// An HTTP server of the test's own, which stops when dropped.
pub struct StandIn {
    pub address: String,
    _runtime: Runtime,
}

impl StandIn {
    pub fn serve(router: Router) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { address, _runtime: runtime }
    }
}
